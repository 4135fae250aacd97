# Turns a Meetup config into the second task of Nandanwar et al.: tags for groups.
task: {relation: group_tag}
split: {implied: []}
diversity_by: user_tag
