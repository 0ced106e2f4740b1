"""The mathematics: arrays in, arrays out, with no labels. Matrices are [effect, cause]."""
