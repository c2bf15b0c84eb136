"""What push.rvl does, in Dr.Jit: one compiled kernel that reads and writes memory."""

import drjit as dr
from drjit.llvm import Array3f, Float

COUNT = 1000
DT = 0.5


def particle_vectors() -> Array3f:
    """Zero, but for the last. Columns come from lists, which compiles no kernel."""
    return Array3f(*(Float([0.0] * (COUNT - 1) + [last]) for last in (1.0, 2.0, 3.0)))


pos, vel = particle_vectors(), particle_vectors()
vel.z -= 5 * DT
pos += vel * DT
dr.eval(pos, vel)
print(f'{{"x": {pos.x[-1]}, "y": {pos.y[-1]}, "z": {pos.z[-1]}}}')
