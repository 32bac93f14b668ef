"""The second look: is a rosette dock? It judges close crops of a plant's best leaves."""
