---
namespace: spotdrain
name: ec2
version: 1.0.0
readme: README.md
authors:
  - The spotdrain authors
description: Drain EC2 Spot Instances before AWS takes them back, and explain Spot request status.
license:
  - GPL-3.0-or-later
tags: [aws, cloud, ec2, spot, linux]
dependencies: {}
build_ignore:
  - .*
  - dist
