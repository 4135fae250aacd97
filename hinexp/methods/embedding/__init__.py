"""The trainer shared by BPR, LightGCN and SimGCL."""
