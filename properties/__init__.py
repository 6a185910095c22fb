"""Properties of pools, and the claims of a blog post about one."""
