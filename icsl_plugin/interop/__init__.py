"""Conversions to the types of lingam, causal-learn and networkx."""
