"""A small synthetic benchmark, drawn from scratch."""

from worldatlas_assets.demo.benchmark import write_demo

__all__ = ["write_demo"]
