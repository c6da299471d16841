"""What `synth` delivers beside its netlists: the baseline, the report, constraints and proofs."""
