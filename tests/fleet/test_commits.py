import shutil

from holdfast.fleet.commits import commit_files
from support.isolated import everything, files_in


def test_it_holds_the_files_as_they_are_and_leaves_git_alone(box):
    box.put({".gitignore": "*.log\n", "gone.txt": "", "hidden.txt": "old", "kept.log": "old", "d/f": "", "e/f": ""})
    box.commit()
    box.git("add", "-f", "kept.log")
    box.git("update-index", "--assume-unchanged", "hidden.txt")
    box.put({"staged.txt": "staged"}).git("add", "staged.txt")
    box.put({"staged.txt": "later", "hidden.txt": "new", "ünt racked": "", "x.log": "", "__pycache__/a.pyc": ""})
    (box.root / "gone.txt").unlink()
    shutil.rmtree(box.root / "d")
    (box.root / "d").symlink_to("e")
    for hook in ("post-index-change", "reference-transaction", "pre-commit"):
        box.put({f".git/hooks/{hook}": "#!/bin/sh\ntouch hooked\n"})
        (box.root / ".git/hooks" / hook).chmod(0o755)
    before = everything(box)

    commit = commit_files(box.root, "HEAD", "Now")

    assert everything(box) == before
    assert files_in(box, commit) == [
        *(".gitignore", "calc.py", "d", "e/f", "hidden.txt", "kept.log", "staged.txt", "test_calc.py", "ünt racked")
    ]
    assert box.git("show", f"{commit}:staged.txt", f"{commit}:hidden.txt") == "laternew"
    assert box.git("log", "--format=%an %s", commit) == "Holdfast Now\nTest Work\n"


def test_it_keeps_what_a_sparse_checkout_leaves_out_and_uses_the_users_name(box):
    box.put({"far/away.txt": "", "near/by.txt": ""}).commit()
    box.git("sparse-checkout", "set", "near")
    box.git("config", "user.name", "Ada")
    box.git("config", "user.email", "ada@example.com")
    commit = commit_files(box.root, None, "Now")
    assert "far/away.txt" in files_in(box, commit)
    assert box.git("log", "--format=%an", commit) == "Ada\n"
