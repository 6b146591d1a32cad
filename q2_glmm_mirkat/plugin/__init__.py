"""Everything that QIIME 2 sees: arguments, formats, examples and actions."""
