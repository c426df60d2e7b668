# The sum of a (a + s) ... (a + (k - 1) s) z^k / (b (b + 1) ... (b + k - 1) k!) over k.
# It is summed again with more digits if its terms cancel.
function _series(a, s, b, z, spare = 64)
    # Give up at once if the terms would still grow after a few seconds' work.
    most = div(5 * 10^8, precision(BigFloat) + spare + 128)
    a > 0 && 2 * (a + 1 + s * most) * abs(z) > (b + most) * most && return BigFloat(NaN)
    total, lost = setprecision(BigFloat, precision(BigFloat) + spare) do
        total = term = largest = BigFloat(1)
        for k in 0:2 * most
            term *= (a + s * k) * z / ((b + k) * (k + 1))
            isfinite(term) || break
            total, largest = total + term, max(largest, abs(term))
            shrinking = b + k > 0 && 2 * (abs(a) + 1 + s * k) * abs(z) < (b + k) * (k + 1)
            if iszero(term) || shrinking && abs(term) < eps(largest)
                return total, log2(largest / abs(total))
            end
        end
        return BigFloat(NaN), 0
    end
    lost + 32 <= spare && return total
    return spare < 2^15 ? _series(a, s, b, z, 4 * spare) : iszero(total) ? total : BigFloat(NaN)
end
