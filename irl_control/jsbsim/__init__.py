"""The `jsbsim` backend: JSBSim's flight dynamics, with this package's actuators and sensors."""
