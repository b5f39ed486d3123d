from wellscreen.workflow.checksums import listing


def test_a_listing_follows_links_down_and_aside_but_not_up(tmp_path):
    images, aside = tmp_path / "images", tmp_path / "aside"
    images.mkdir()
    aside.mkdir()
    (images / "up").symlink_to(tmp_path)
    (images / "more").symlink_to(aside)
    before = listing(images, skip=[])
    (tmp_path / "notes.txt").write_text("not an image")
    assert listing(images, skip=[]) == before
    (aside / "A01.tif").write_text("new")
    assert listing(images, skip=[]) != before
