# Upkie's URDF, from the Python package upkie_description, with its legs straight and locked.
urdf: {file: package://upkie_description/urdf/upkie.urdf}
