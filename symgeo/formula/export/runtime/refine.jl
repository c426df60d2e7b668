# Evaluate in Float64, and where that leaves too few digits, in ever more precision.
function _refined(in_float64, in_more_digits, arguments, most_bits, nudge)
    values, bits = in_float64(eps(), arguments...), 64
    while any(isnan, values) && all(isfinite, arguments) && bits < most_bits
        bits = min(2 * bits, most_bits)
        better = setprecision(BigFloat, bits) do
            step = nudge / (1 + sum(abs, arguments; init = 0.0))
            moved = [BigFloat(x) + step / (i + pi) for (i, x) in enumerate(arguments)]
            in_more_digits(eps(BigFloat), moved...)
        end
        values = ifelse.(isnan.(values), Float64.(better), values)
    end
    return values
end

# NaN for a step with no real value, as in a branch that is not taken.
function _or_nan(f, x...)
    try
        return f(x...)
    catch problem
        problem isa DomainError || rethrow()
        return oftype(x[1], NaN)
    end
end

_larger(a, b) = isnan(a) || a < b ? b : a
