"""What a core with Helium runs in place of a kernel: the same bytes, within the same memory plan.

An operator gives its `Kernel` a `Helium` from here, or None for a shape that stays with the M4's code. Its C
is kernels/helium_*.h and templates/helium_*.s.j2, and its weights have a layout of their own. The emitter
writes both under `#if HAS_HELIUM`, so only one reaches flash.
"""
