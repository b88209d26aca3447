"""Who a request speaks for, what they may do, and the ways to sign in."""
