"""The map of least posterior risk (Butler and Levit, §3.2).

`prior_terms` splits the prior into terms, from its formula (`prior_expression`) or by a search
(`peak_search`). `posterior_integration` turns each term times the likelihood into weighted maps,
whose union is a `posterior.DiscretePosterior`. `decisions` minimises the risk under that.

Densities are held as logarithms. A *long step* in a coordinate is one that changes a map about as
much as the family, or the data, allow; arrays of them are called ``scales``.
"""
