# For Socket Mode. `mobilerun-slack manifest --url https://…` prints the HTTP form.
display_information:
  name: Mobilerun
  description: Gets jobs done on real phones, and asks before risky steps.
  background_color: "#1d1c3b"
features:
  app_home:
    home_tab_enabled: true
    messages_tab_enabled: true
    messages_tab_read_only_enabled: false
  bot_user:
    display_name: Mobilerun
    always_online: true
  slash_commands:
    - command: /mobilerun
      description: Start a task, or list yours
      usage_hint: "[task] | devices | screen | usage | audit [month]"
      should_escape: true
oauth_config:
  scopes:
    bot:
      - app_mentions:read # mentions
      - channels:history # follow-ups, thread context, and checking whether a post arrived
      - groups:history
      - im:history
      - mpim:history
      - channels:read # who is in a conversation, so that a question goes only to people who are
      - groups:read
      - im:read
      - mpim:read
      - chat:write # replies and cards
      - commands # /mobilerun
      - files:read # attachments for the assistant
      - files:write # files from the assistant
      - im:write # approval copies and reminders
      - reactions:write # the task's state on its root message
      - usergroups:read # approvers named by group
      - users:read # names, and telling members from guests
settings:
  event_subscriptions:
    bot_events:
      - app_home_opened
      - app_mention
      - message.channels
      - message.groups
      - message.im
      - message.mpim
  interactivity:
    is_enabled: true
  org_deploy_enabled: false
  socket_mode_enabled: true
  token_rotation_enabled: false
