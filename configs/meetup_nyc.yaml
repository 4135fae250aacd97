extends: [shared/meetup.yaml, shared/meetup_judged.yaml]
description: Groups for users, on a Meetup crawl that appears to be of New York
dataset: {name: meetup-nyc}
# The crawl comes in two parts. Their union is split again.
schema:
  relations:
    user_group: {file: MeetUpData.mat, format: mat, matrices: [trainStrct.relation.1, testStrct.relation.1]}
    user_event: {file: MeetUpData.mat, format: mat, matrices: [trainStrct.relation.2, testStrct.relation.2]}
    user_tag: {file: MeetUpData.mat, format: mat, matrices: [trainStrct.relation.3, testStrct.relation.3]}
    group_event: {file: MeetUpData.mat, format: mat, matrices: [trainStrct.relation.4, testStrct.relation.4]}
    group_tag: {file: MeetUpData.mat, format: mat, matrices: [trainStrct.relation.5, testStrct.relation.5]}
    event_venue: {file: MeetUpData.mat, format: mat, matrices: [trainStrct.relation.6, testStrct.relation.6]}
