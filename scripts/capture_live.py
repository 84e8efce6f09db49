"""Regenerate docs/live.svg: python scripts/capture_live.py"""

import asyncio
import re
from pathlib import Path

from bayescli.cli.live import LiveView
from bayescli.cli.live_session import LiveSession
from bayescli.commands.scenario_files import read_scenario
from bayescli.options.values import Inputs
from bayescli.rendering.cells import Style


async def capture_screenshot() -> str:
    view = LiveView(LiveSession(read_scenario("dui").apply_flags(Inputs())), Style())
    async with view.run_test(size=(80, 24)) as pilot:
        await pilot.press("right", "right", "right")
        return view.export_screenshot(title="bayescli scenario dui --live")


# Remove the web font, so that the SVG makes no external request.
svg = re.sub(r"@font-face \{.*?\}", "", asyncio.run(capture_screenshot()), flags=re.DOTALL)
(Path(__file__).parent.parent / "docs" / "live.svg").write_text(svg, "utf-8")
