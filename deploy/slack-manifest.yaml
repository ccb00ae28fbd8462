# Create the app from this at https://api.slack.com/apps. docs/slack.md explains each scope.
display_information:
  name: Footnote
  description: Answers questions from the company's wiki, with citations.
features:
  app_home:
    home_tab_enabled: true
    messages_tab_enabled: true
    messages_tab_read_only_enabled: false
  agent_view:
    agent_description: Ask about anything in the company's wiki.
  shortcuts:
  - name: Save as an answer
    type: message
    callback_id: save_answer
    description: Keep this for the next person who asks
  bot_user:
    display_name: Footnote
    always_online: true
  slash_commands:
  - command: /footnote
    description: Ask the wiki privately
    usage_hint: ask QUESTION | help
    should_escape: true
oauth_config:
  scopes:
    bot:
    - app_mentions:read
    - chat:write
    - im:history
    - im:write
    - commands
    - users:read
    - users:read.email
    - channels:read
    - groups:read
    - mpim:read
    - channels:history
    - groups:history
    - mpim:history
    - usergroups:read
    - users.profile:read
    - files:read
    - reactions:write
    - assistant:write
settings:
  event_subscriptions:
    bot_events:
    - app_mention
    - app_home_opened
    - message.im
    - user_change
    - subteam_members_changed
    - member_joined_channel
    - member_left_channel
    - channel_shared
    - message.channels
    - message.groups
    - message.mpim
  interactivity:
    is_enabled: true
  socket_mode_enabled: true
