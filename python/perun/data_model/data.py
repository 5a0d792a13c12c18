from stint.results import AggregateType, DataNode, Metric, MetricType, NodeType, RawData, Region, Stats

__all__ = ["AggregateType", "DataNode", "Metric", "MetricType", "NodeType", "RawData", "Region", "Stats"]
