"""Small tools on which every other package stands."""
