async def test_an_ordered_file_needs_the_file_test_and_is_never_a_credential(errands, home):
    await errands.hears("Ana", "hi")
    home.workspace.mkdir(exist_ok=True)
    (home.workspace / "invoice.txt").write_text("Two loaves")
    (home.workspace / "link.json").symlink_to(home.config)

    async def send(file):
        return await errands.result("whatsapp_send", to="Ana", text="Here it is", file=file)

    assert "file_delivery.kinds.document" in await send("invoice.txt")
    errands.daemon.whatsapp.config.update({"file_delivery.kinds.document": True})
    assert "doctor --send-test" in await send("invoice.txt")
    files = errands.daemon.whatsapp.store.files
    [phone] = errands.daemon.whatsapp.config().phones
    await files.record_pass(phone, "1@s.whatsapp.net", f"{errands.phone.serial} com.whatsapp 2.26")
    assert "never sent" in await send("link.json") and errands.owner.approvals == []
    assert "Sent 📎 invoice.txt" in await send("invoice.txt")
    assert "invoice.txt" in repr(errands.owner.approvals)
    [(title, name, data, caption)] = errands.app.sent_files
    assert (title, name[:8], data, caption) == ("Ana", "invoice-", b"Two loaves", "Here it is")
