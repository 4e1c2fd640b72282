"""Results in; terminal tables, pages and figures out."""
