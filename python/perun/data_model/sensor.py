from stint.results import DeviceType

__all__ = ["DeviceType"]
