from .frames import plot_diffusion as plot_diffusion
from .regression import plot_rotation as plot_rotation
from .risk import plot_risk as plot_risk
from .shapes import plot_shapes as plot_shapes
