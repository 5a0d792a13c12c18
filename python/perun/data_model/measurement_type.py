from stint.results import Magnitude, MetricMetaData, Unit

Number = float

__all__ = ["Magnitude", "MetricMetaData", "Number", "Unit"]
