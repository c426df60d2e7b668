"""Means over a closed manifold that miss no narrow peak, and checks of functions on all of it.

`exact_means` gives means in closed form. For all others, a `landscape.Landscape` locates the fine
detail of a density and of some expressions, `choice_of_rule.weighted_means` integrates by a method
that resolves it, and `regularity` finds their jumps, poles and zeros. These terms are used:

form
    A linear or quadratic function of a point's real entries (`forms`).
cover
    Coordinates in which a manifold, or all of it that some functions tell apart, is a unit cube
    (`cubes`, `polar`, `levels`).
detail
    How fast a function varies in a cell: the degree of a polynomial that varies as much. It is
    bounded by an enclosure, as `CellBounds.degree`.
partition
    Cells of a cover, none of which holds too much detail for a Gauss rule (`mesh`, `product`).
diffuse
    Said of functions whose detail uniform random points cannot miss (`sampling`). If they would
    miss only peaks exp(form), those are sampled by `tempering`.
"""
