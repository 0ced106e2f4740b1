"""Fitted arrays with their labels put back."""
