extends: [shared/meetup.yaml, shared/meetup_judged.yaml]
description: Groups for users, on the Meetup crawl of California by Pham et al.
dataset: {name: meetup-ca}
methods:
  # With one β the walk mixes slowly, and these methods would nearly double the time.
  Uni-HeteRec, one β: null
  Learn-HeteRec, one β: null
  Div-HeteRec, one β: null
  iALS: {search: {confidence: [8, 32, 128, 512, 2048]}}
# The crawl comes in two disjoint parts. Their union is split again.
schema:
  relations:
    user_group: {file: [user_groups.txt, CA/test/user_groups.txt], format: adjacency}
    user_tag: {file: [user_tags.txt, CA/test/user_tags.txt], format: adjacency}
    group_tag: {file: [group_tags.txt, CA/test/group_tags.txt], format: adjacency}
    group_event: {file: [events.txt, CA/test/events.txt], columns: {from: 4, to: 1}}
    user_event:
      file: [event_users.txt, CA/test/event_users.txt]
      format: adjacency
      columns: {from: 2, to: 1}
    event_venue: {file: [events.txt, CA/test/events.txt], columns: {from: 1, to: 2}}
