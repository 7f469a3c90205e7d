"""Random programs in the shapes that the optimiser acts on, and in shapes that it must leave alone.

data.py has a program's grid and arrays, bodies.py the statements of an iteration, and steps.py the
nests, array statements and kernels that run them. Here reals have all their bits in use, so a sum
in another order, or a rounding that is lost, shows. Only an exact product may meet an addition,
so FMA changes nothing.
"""
