extends: [meetup_blr.yaml, shared/meetup_tags.yaml]
description: Tags for groups in Bangalore (Nandanwar et al., table 4)
