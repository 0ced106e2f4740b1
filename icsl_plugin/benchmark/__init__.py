"""`icsl benchmark`, and what the notebooks need to repeat the paper's experiments."""
