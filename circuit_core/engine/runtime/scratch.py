"""Memory that is used again and again, since getting fresh pages from the system takes longer than filling them."""

import math
import threading

import torch
from torch import Tensor

_rooms = threading.local()


def scratch(name: str, device: torch.device, *shape: int) -> Tensor:
    """Uninitialised float32 memory, which this thread's next request for the same `name` takes over."""
    if device.type != "cpu":  # there PyTorch keeps freed memory itself
        return torch.empty(shape, dtype=torch.float32, device=device)
    rooms, size = vars(_rooms), math.prod(shape)
    if name not in rooms or len(rooms[name]) < size:
        rooms.pop(name, None)
        # Batches differ a little in size, and pages cost nothing until they are written.
        rooms[name] = torch.empty(size + size // 4, dtype=torch.float32, device=device)
    return rooms[name][:size].view(shape)
