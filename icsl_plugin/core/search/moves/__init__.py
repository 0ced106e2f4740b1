"""The moves of the search, one a file. `search/schedule.py` lists them."""
