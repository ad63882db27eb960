"""Every error that Slack's reference lists for a method that we call, by what can be done about it."""

from enum import Enum, auto


class Kind(Enum):
    # Passing: wait, then go on.
    RATE_LIMITED = auto()
    """Nothing happened."""
    UNCERTAIN = auto()
    """The call may have taken effect."""

    # About this call alone: fall back, then go on in a new message.
    CONTENT = auto()
    """Slack will not take what was sent. Something plainer may do."""
    MESSAGE_FIXED = auto()
    """The message exists, but can't be changed in this way."""
    MESSAGE_GONE = auto()
    STREAM_OPEN = auto()
    STREAM_CLOSED = auto()
    SUBJECT = auto()
    """About the person, group, file, reaction, view or page that the call names."""
    UNLISTED = auto()
    """Tried a few times, and then taken to be about the content."""

    # Lasting: tell someone who can act.
    CONVERSATION = auto()
    """Nothing can be posted there. The asker is told by direct message."""
    APP = auto()
    """The app may not use this method. The log says what to do."""
    TOKEN = auto()
    """No method works. The log says what to do, and messages wait until that is done."""


LASTING = (Kind.CONVERSATION, Kind.APP, Kind.TOKEN)

_CODES = {
    Kind.RATE_LIMITED: "message_limit_exceeded rate_limited ratelimited",
    # The last five say that nothing happened. Treating them alike costs only a look at the thread.
    Kind.UNCERTAIN: """
        fatal_error file_update_failed internal_error messaging_processing_failed request_timeout
        service_unavailable update_failed
        external_channel_migrating fetch_members_failed list_record_comment_fetch_failed org_login_required
        team_added_to_org
    """,
    Kind.CONTENT: """
        alt_txt_too_large as_user_not_supported attachment_payload_limit_exceeded blocked_file_type
        file_share_limit_reached file_type_not_allowed file_upload_size_restricted invalid_arg_name
        invalid_arguments invalid_array_arg invalid_attachments invalid_blocks invalid_blocks_format
        invalid_charset invalid_chunks invalid_form_data invalid_metadata_format invalid_metadata_schema
        invalid_post_type markdown_text_conflict max_file_sharing_exceeded metadata_must_be_sent_from_app
        metadata_too_large missing_args missing_argument missing_file_data missing_post_type
        msg_blocks_too_long msg_blocks_too_many msg_too_long no_text slack_connect_blocked_file_type
        slack_connect_canvas_sharing_blocked slack_connect_clip_sharing_blocked
        slack_connect_file_link_sharing_blocked slack_connect_file_upload_sharing_blocked
        slack_connect_lists_sharing_blocked snippet_too_large too_many_attachments too_many_contact_cards
        unable_to_share_files unknown_snippet_type unknown_subtype view_too_large
    """,
    Kind.MESSAGE_FIXED: """
        block_mismatch cant_broadcast_message cant_delete_message cant_update_message edit_window_closed
        message_not_owned_by_app no_dual_broadcast_content_update
    """,
    Kind.MESSAGE_GONE: "message_not_found",
    Kind.STREAM_OPEN: "streaming_state_conflict",
    Kind.STREAM_CLOSED: "message_not_in_streaming_state stopped_by_user",
    Kind.SUBJECT: """
        already_reacted bad_timestamp canvas_disabled_file_team canvas_disabled_user_team
        canvas_globally_disabled cant_delete_file channel_type_not_supported channels_limit_exceeded
        delete_not_allowed draft_already_deleted
        draft_already_sent draft_has_conflict draft_not_found duplicate_channel_not_found duplicate_external_id
        duplicate_message_not_found exchanged_trigger_id expired_trigger_id file_comment_not_found file_deleted
        file_is_deleted file_not_found hash_conflict invalid_cursor invalid_limit invalid_metadata_filter_keys
        invalid_name invalid_trigger_id invalid_ts_latest invalid_ts_oldest invalid_types
        invalid_user_combination limit_required method_not_supported_for_channel_type missing_profile_id
        missing_recipient_team_id missing_recipient_user_id no_access no_item_specified no_reaction
        no_such_subteam not_enough_users not_found not_reactable not_subscribed_to_message_stream_stopped
        not_visible template_not_visible too_many_emoji too_many_reactions too_many_users user_disabled
        user_not_found user_not_in_channel user_not_visible users_list_not_supplied
    """,
    Kind.CONVERSATION: """
        access_denied app_access_restricted cannot_dm_bot cannot_reply_to_message channel_is_limited_access
        channel_not_found ekm_access_denied invalid_channel is_archived is_inactive no_permission
        not_in_channel posting_to_channel_denied restricted_action restricted_action_non_threadable_channel
        restricted_action_read_only_channel restricted_action_thread_locked
        restricted_action_thread_only_channel send_on_behalf_not_allowed team_not_found thread_locked
        thread_not_found
    """,
    Kind.APP: """
        deprecated_endpoint enterprise_is_restricted file_uploads_disabled file_uploads_except_images_disabled
        file_deleting_disabled insecure_request is_bot messages_tab_disabled method_deprecated missing_scope
        not_allowed_token_type not_enabled not_implemented plan_upgrade_required storage_limit_reached
        unknown_method
    """,
    Kind.TOKEN: """
        accesslimited account_inactive forbidden_team invalid_auth not_authed token_expired token_revoked
        two_factor_setup_required
    """,
}
KINDS = {code: kind for kind, codes in _CODES.items() for code in codes.split()}

_NEW_TOKEN = "Reinstall the app, set SLACK_BOT_TOKEN to the token under OAuth & Permissions, and restart the bot."
_UPGRADE = "Upgrade mobilerun-slack, and check SLACK_API_URL."
_ADVICE = {
    "accesslimited": "Have a Slack admin allow this machine's IP address.",
    "deprecated_endpoint": _UPGRADE,
    "insecure_request": "Set SLACK_API_URL to an https address.",
    "messages_tab_disabled": "Turn on the Messages tab under App Home in the app's settings.",
    "method_deprecated": _UPGRADE,
    "missing_scope": "Add {needed} under OAuth & Permissions, then reinstall the app.",
    "not_allowed_token_type": _NEW_TOKEN,
    "not_enabled": "Turn on the Home tab under App Home in the app's settings.",
    "plan_upgrade_required": "User groups need a paid Slack plan. Name people instead.",
    "storage_limit_reached": "Have a Slack admin free some file storage.",
    "unknown_method": _UPGRADE,
}


def kind_of(code: str) -> Kind:
    return KINDS.get(code, Kind.UNLISTED)


def advice(code: str, needed_scope: str | None) -> str:
    """What the operator can do about an error of the app or its token."""
    otherwise = _NEW_TOKEN if kind_of(code) is Kind.TOKEN else "Ask a Slack admin what the workspace allows this app."
    return _ADVICE.get(code, otherwise).format(needed=needed_scope or "the scopes in manifest.yml")
