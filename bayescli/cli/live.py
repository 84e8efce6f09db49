"""`--live`: terminal sliders, built on Textual. It uses the same renderer as printed output."""

from typing import ClassVar

from rich.console import Group
from rich.text import Text
from textual import events
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Container, Vertical, VerticalScroll
from textual.widget import Widget
from textual.widgets import Footer, Input, Static

from bayescli.cli.live_session import LiveSession
from bayescli.errors import BayesError
from bayescli.escapes import escape_controls
from bayescli.rendering.cells import Screen, Style
from bayescli.rendering.terminal import build_renderables

RESULT_KEY = "result"
LABEL_WIDTH, VALUE_WIDTH = 14, 14
MIN_WIDE_LAYOUT_WIDTH = 130  # columns; from this width the diagram is on the right


class Slider(Widget, can_focus=True):
    """A slider for one of the session's inputs, or a toggle for the result."""

    def __init__(self, view: LiveView, key: str) -> None:
        super().__init__(id=key)
        self.view, self.key = view, key

    @property
    def track_width(self) -> int:
        return max(self.size.width - LABEL_WIDTH - VALUE_WIDTH - 1, 2)

    def render(self) -> Text:
        session = self.view.session
        marker = ">" if self.has_focus else " "
        name = "Repeats" if self.key == "repeat" else self.key.replace("-", " ").capitalize()
        label = f"{marker} {name}".ljust(LABEL_WIDTH)
        if self.key == RESULT_KEY:
            result_label = session.names.results.get(text := session.results_text, text)
            return Text(f"{label}{escape_controls(result_label)}", no_wrap=True)
        slider = session.sliders[self.key]
        index = round(slider.position * (self.track_width - 1))
        value = slider.text if len(slider.text) < VALUE_WIDTH else f"{float(slider.number):.6g}"
        remainder = "─" * (self.track_width - 1 - index)
        track = ("━" * index, "cyan"), ("●", "bold cyan"), (remainder, "dim")
        return Text.assemble(label, escape_controls(value).ljust(VALUE_WIDTH), *track)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        if self.key == RESULT_KEY:
            self.view.action_move_slider(1)
        elif event.x >= LABEL_WIDTH + VALUE_WIDTH:
            self.capture_mouse()
            self.on_mouse_move(event)

    def on_mouse_move(self, event: events.MouseEvent) -> None:
        if self.view.mouse_captured is self:
            sliders = self.view.session.sliders
            position = (event.x - LABEL_WIDTH - VALUE_WIDTH) / (self.track_width - 1)
            sliders[self.key] = sliders[self.key].move_to_position(position)
            self.view.redraw_panes()

    def on_mouse_up(self) -> None:
        self.release_mouse()

    def on_key(self, event: events.Key) -> None:
        field = self.view.query_one(Input)
        if field.display:  # the key arrived before the field received focus
            event.stop()
            field.post_message(events.Key(event.key, event.character))
        elif self.key != RESULT_KEY and event.character and event.character in "0123456789.(":
            self.view.action_edit_value(event.character)


class LiveView(App[None]):
    """The sliders, the posterior with its Bayes table, and a diagram."""

    ENABLE_COMMAND_PALETTE = False
    CSS = """
    Slider { height: 1; }
    Slider:focus { text-style: bold; }
    Input, Input:focus { height: 1; border: none; padding: 0 2; display: none; }
    #controls { height: auto; }
    #answer { margin-top: 1; }
    VerticalScroll { scrollbar-size-vertical: 1; }
    .wide { layout: horizontal; }
    .wide #controls { width: 74; margin-right: 3; }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "focus_previous", "choose", key_display="↑↓"),
        Binding("down", "focus_next", show=False),
        Binding("left", "move_slider(-1)", "move", key_display="←→"),
        Binding("right,space", "move_slider(1)", show=False),
        Binding("enter", "edit_value", "type a value", key_display="enter"),
        Binding("escape", "stop_editing", show=False),
        Binding("p", "next_diagram", "picture"),
        Binding("pagedown", "scroll_diagram(1)", show=False),
        Binding("pageup", "scroll_diagram(-1)", show=False),
        Binding("q,ctrl+c", "quit", "quit", key_display="q"),
    ]

    def __init__(self, session: LiveSession, style: Style) -> None:
        super().__init__()
        self.session, self.style = session, style
        self.edited_key = "prior"  # the slider whose value is being edited

    def compose(self) -> ComposeResult:
        with Container():
            with Vertical(id="controls"):
                yield from (Slider(self, key) for key in (*self.session.sliders, RESULT_KEY))
                placeholder = "2%, 1/50, 1 in 50 or 27 of 30; escape to cancel"
                yield Input(placeholder=placeholder, select_on_focus=False)
                yield Static(id="answer")
            yield VerticalScroll(Static(id="diagram"), can_focus=False)
        yield Footer()

    def on_resize(self, event: events.Resize) -> None:
        self.call_after_refresh(self.redraw_panes)

    def action_move_slider(self, direction: int) -> None:
        if isinstance(self.focused, Slider):
            if (key := self.focused.key) == RESULT_KEY:
                self.session.toggle_results()
            else:
                self.session.sliders[key] = self.session.sliders[key].move_one_tick(direction)
            self.redraw_panes()

    def action_next_diagram(self) -> None:
        self.session.diagrams.rotate(-1)
        self.redraw_panes()

    def action_scroll_diagram(self, direction: int) -> None:
        self.query_one(VerticalScroll).scroll_relative(y=5 * direction, animate=False)

    def action_edit_value(self, initial_text: str = "") -> None:
        if not isinstance(self.focused, Slider) or self.focused.key == RESULT_KEY:
            self.action_move_slider(1)
            return
        self.edited_key, field = self.focused.key, self.query_one(Input)
        field.display, field.value, field.cursor_position = True, initial_text, len(initial_text)
        self.set_focus(field)

    def action_stop_editing(self) -> None:
        self.query_one(Input).display = False
        self.set_focus(self.query_one(f"#{self.edited_key}"))
        self.redraw_panes()

    def on_input_blurred(self, event: Input.Blurred) -> None:
        event.input.display = False

    def on_input_submitted(self, event: Input.Submitted) -> None:
        sliders = self.session.sliders
        try:
            sliders[self.edited_key] = sliders[self.edited_key].parse_text(event.value)
        except BayesError as error:
            self._show_error(error)
        else:
            self.action_stop_editing()

    def redraw_panes(self) -> None:
        width, height = self.size
        self.query_one(Container).set_class(is_wide := width >= MIN_WIDE_LAYOUT_WIDTH, "wide")
        for slider in self.query(Slider):
            slider.refresh()
        try:
            blocks, diagrams = self.session.build_view()
        except BayesError as error:
            self._show_error(error)
            return
        main_pane, side_pane = Screen(self.style), Screen(self.style)
        main_pane.width, side_pane.width = (74, width - 78) if is_wide else (width, width - 1)
        side_pane.height = height - (1 if is_wide else 16)
        main_pane.is_ascii = side_pane.is_ascii = False
        panes = ("#answer", blocks, main_pane), ("#diagram", diagrams, side_pane)
        for selector, content, screen in panes:
            items = (item for block in content for item in build_renderables(block, screen))
            self.query_one(selector, Static).update(Group(*items))

    def _show_error(self, error: BayesError) -> None:
        message = "Error: " + "\n".join(map(escape_controls, error.format_lines()))
        self.query_one("#answer", Static).update(Text(message, "bold"))
        self.query_one("#diagram", Static).update(Text())
