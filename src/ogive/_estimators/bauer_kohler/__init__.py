"""The estimate of Bauer and Kohler (2019), as published."""
