"""The exact geometry of an orbit at its base point, from which its closed forms are derived."""
