"""Pretrained networks from timm and transformers. PyTorch is imported only when one is used."""
