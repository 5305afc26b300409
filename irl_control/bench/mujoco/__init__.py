"""The balancer's benchmark in MuJoCo."""
