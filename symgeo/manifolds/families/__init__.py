"""One short declaration for each family of manifolds. The orbits follow Butler and Levit, §2.3."""
