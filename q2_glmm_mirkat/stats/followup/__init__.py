"""What follows a test: its parts, features, effect sizes, pictures and checks."""
