"""The MuJoCo backend: any URDF as a balancer."""
