apiVersion: v2
name: keda
description: What a release of KEDA owns that matters to a migration, with no program behind it.
version: 2.21.0
