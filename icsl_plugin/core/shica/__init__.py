"""Shared ICA (Richard et al., NeurIPS 2021), the first step of the paper's methods."""
