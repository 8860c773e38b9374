---
title: spotdrain.ec2
changelog_filename_template: ../CHANGELOG.rst
changelog_filename_version_depth: 0
changelog_nice_yaml: true
changes_file: changelog.yaml
changes_format: combined
ignore_other_fragment_extensions: true
keep_fragments: false
mention_ancestor: false
new_plugins_after_name: removed_features
notesdir: fragments
output_formats: [rst]
prelude_section_name: release_summary
prelude_section_title: Release Summary
sanitize_changelog: true
trivial_section_name: trivial
use_fqcn: true
