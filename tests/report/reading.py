"""What a reader of a report needs, checked in a browser."""

from playwright.sync_api import expect

FAULTS = """() => {
    const faults = [], width = document.documentElement.clientWidth;
    const light = colour => {
        const [r, g, b] = colour.match(/[\\d.]+/g).map(v => ((v / 255 + 0.055) / 1.055) ** 2.4);
        return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
    };
    const paper = light(getComputedStyle(document.querySelector(".bv")).backgroundColor);
    document.querySelectorAll("details").forEach(details => details.open = true);
    if (document.documentElement.scrollWidth > width) faults.push("the page scrolls sideways");
    for (const element of document.querySelectorAll(".bv *")) {
        if (![...element.childNodes].some(node => node.nodeType == 3 && node.data.trim())) continue;
        const box = element.getBoundingClientRect(), style = getComputedStyle(element), text = element.textContent;
        const ink = light(element.tagName == "text" ? style.fill : style.color);
        if (box.left < 0 || box.right > width) faults.push(`cut off: ${text}`);
        if (parseFloat(style.fontSize) < 11) faults.push(`too small: ${text}`);
        if (Math.max(ink / paper, paper / ink) < 4.5) faults.push(`too faint: ${text}`);
    }
    return faults;
}"""
IS_DARK = "getComputedStyle(document.querySelector('.bv')).backgroundColor != 'rgb(255, 255, 255)'"


def read_in_mlflow(page, url, first_screen):
    """The answer is on the first screen of MLflow's frame, and all can be read there, on a phone and in the dark."""
    page.goto("about:blank")
    page.goto(url)
    report = page.frame_locator("iframe")
    for words in first_screen:
        expect(report.get_by_text(words).first).to_be_in_viewport()
    frame = page.locator("iframe").element_handle().content_frame()
    html = frame.content()
    assert frame.evaluate(FAULTS) == []

    phone = page.context.new_page()
    phone.set_viewport_size({"width": 390, "height": 844})
    for scheme in ("light", "dark"):
        phone.emulate_media(color_scheme=scheme)
        phone.set_content(html)
        assert (phone.evaluate(FAULTS), phone.evaluate(IS_DARK)) == ([], scheme == "dark")
    phone.close()
