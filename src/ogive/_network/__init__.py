"""Graphs, Bauer and Kohler's network, and the solvers that fit one."""
