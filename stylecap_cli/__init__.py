"""The command line: parse, call, show. The only package that prints or exits."""
