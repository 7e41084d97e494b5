"""Who is who: describing tracks from the films' pixels, and grouping them into people."""
